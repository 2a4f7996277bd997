"""Write the schemas of stored files from their models. A test fails when they differ."""

import json
from pathlib import Path

from judgekit.calibration.model import Calibration
from judgekit.results.model import result_schema
from judgekit.rubric.rules_file import rules_schema

schemas = {"result": result_schema(), "calibration": Calibration.model_json_schema()}
schemas["rules"] = rules_schema()
for name, schema in schemas.items():
    target = Path(__file__).parent.parent / "schemas" / f"{name}.schema.json"
    target.write_text(json.dumps(schema, indent=2) + "\n", encoding="utf-8")
