"""One contract for the data folder, a shared folder and S3."""

import random

import pytest

from citewell.base.errors import CannotStart, NotFound
from citewell.storage.errors import Unreachable
from citewell.storage.files import Files


@pytest.fixture
def bucket(s3, monkeypatch):
    for name, value in s3.variables.items():
        monkeypatch.setenv(name, value)
    return s3.new_prefix()


@pytest.mark.parametrize("kind", ["default", "file", "s3"])
async def test_files_are_kept_until_deleted(kind, request, tmp_path):
    shared = (tmp_path / "共享 files").as_uri() if kind == "file" else None
    url = request.getfixturevalue("bucket") if kind == "s3" else shared
    one, other = Files(url, tmp_path / "files"), Files(url, tmp_path / "files")
    for content in (b"", b"small", random.Random(1).randbytes(11 * 2**20)):
        await one.put("documents/key", content)
        assert await other.get("documents/key") == content
    assert (tmp_path / "共享 files" / "documents" / "key").exists() == (kind == "file")
    await other.delete("documents/key")
    await other.delete("documents/key")
    with pytest.raises(NotFound):
        await one.get("documents/key")


async def test_a_wrong_s3_key_is_not_taken_for_a_missing_file(bucket, monkeypatch, tmp_path):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "a wrong secret")
    with pytest.raises(Unreachable, match="s3://citewell") as refusal:
        await Files(bucket, tmp_path).get("documents/key")
    assert "wrong secret" not in refusal.value.message


@pytest.mark.parametrize("url", ["files", "file://host/files", "memory:///", "s3://key:hunter2@bucket", "s3://"])
def test_other_urls_are_refused(url, tmp_path):
    with pytest.raises(CannotStart, match="CITEWELL_FILES_URL must be") as refusal:
        Files(url, tmp_path)
    assert "hunter2" not in refusal.value.message
