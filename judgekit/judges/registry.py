"""From a judge's name to a judge."""

from judgekit.errors import InputError
from judgekit.judges.config import SERVED, JudgeConfig
from judgekit.judges.protocol import Judge


def is_embedded(config: JudgeConfig) -> bool:
    return config.model.partition(":")[0] == "local"


def open_judge(config: JudgeConfig) -> Judge:
    kind, _, model = config.model.partition(":")
    if kind == "local" and (model or config.model == "local"):
        return _embedded(config)
    if kind in SERVED and model:
        from judgekit.judges.served.judge import ServedJudge

        return ServedJudge(config)
    raise InputError(
        f"`{config.model}` is not a judge. Use local, local:HUB_ID_OR_FOLDER, openai:MODEL, "
        "ollama:MODEL, decisions:MODEL, systemone:MODEL, or a name from judgekit.toml."
    )


def _embedded(config: JudgeConfig) -> Judge:
    from judgekit.judges.embedded.judge import EmbeddedJudge, shared_worker

    return EmbeddedJudge(config, shared_worker)
