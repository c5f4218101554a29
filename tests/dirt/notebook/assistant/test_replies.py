import pytest

from dirt_kernel.notebook.assistant.replies import losses, proposal_in

FAILED = "scaled = df.mas * 2\ntotal = scaled.sum()"


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        ("Try:\r\n```Python\r\nx = 1\r\n```\r\nOr:\n```python\nx = 2\n```", "x = 1"),
        ("1. So:\n   ```py\n   if x:\n       y = 1\n   ```", "if x:\n    y = 1"),
        ("```sh\npip install x\n```\n```\nx = 1", "x = 1"),
        ("This:\n```python\nscaled = df.mas*2\n```\nshould be:\n```python\nx = 1\n```", "x = 1"),
        ("x = f(1)", "x = f(1)"),
        ("Sorry", ""),
        (f"```python\n{FAILED}  # as it was\n```", ""),
    ],
)
def test_the_code_of_a_reply_is_its_first_block_that_changes_something(reply, code):
    assert proposal_in(reply, FAILED, []).code == code


@pytest.mark.parametrize(
    ("code", "failed", "loss"),
    [
        ("df = DataFrame({'a': [1, 2]})\ndf.mean()", "", "overwrites my `df`"),
        ("df = torch.randn(3)\ndf.mean()", "", "overwrites my `df`"),
        ("scaled = df.mass * 2", FAILED, "does not set `total`"),
        ("df = df[['a', 'b']]\ndf.mean()", "", None),
        ("df = read_csv('runs.csv')\ndf.mean()", "", None),
        ("df = [1, 2]\nsum(df)", "df = [1, 2]\nsun(df)", None),
    ],
)
def test_a_proposal_may_not_lose_data_or_the_end_of_the_cell(code, failed, loss):
    assert [loss in each for each in losses(code, failed, {"df"})] == ([True] if loss else [])
