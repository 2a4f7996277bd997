"""From a rubric, a sample and a judge to a verdict."""
