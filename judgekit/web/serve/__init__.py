"""`judgekit serve`: one warm judge, behind HTTP."""
