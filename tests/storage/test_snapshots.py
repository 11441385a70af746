"""A backup is of one moment, whatever is written meanwhile."""

import uuid

from citewell.base.errors import NotFound
from citewell.storage.archive import reading, writing
from citewell.storage.backup import back_up
from citewell.storage.files import Files
from citewell.storage.tables import attachments, org_tags, settings


async def test_files_and_rows_agree_while_they_change(database, connect, tmp_path):
    other, ids = connect(), [str(uuid.uuid4()) for _ in range(4)]
    kept, deleted, lost, late = ids

    class Changing(Files):
        async def get(self, key):
            if key.endswith(deleted):
                await other.execute(attachments.delete().filter_by(id=deleted))
                await add(late)
                raise NotFound("gone")
            if key.endswith(late):
                await other.execute(org_tags.insert().values(id="after the snapshot"))
            return await super().get(key)

    async def add(name):
        if name != lost:
            await files.put(f"attachments/{name}", name.encode())
        await other.execute(attachments.insert().values(id=name, user_id="u", media_type="image/png"))

    files = Changing(None, tmp_path / "files")
    await database.execute(settings.insert().values(namespace="n", revision=1, sealed=b"\xff", author="a"))
    for name in (kept, deleted, lost):
        await add(name)
    with writing(tmp_path / "backup") as archive:
        await back_up(database, files, archive, [])

    with reading(tmp_path / "backup") as archive:
        assert {row["id"] for rows in archive.batches(attachments) for row in rows} == {kept, lost, late}
        assert [archive.file(f"attachments/{name}").decode() for name in (kept, late)] == [kept, late]
        assert archive.manifest.missing_files == [f"attachments/{lost}"] and not list(archive.batches(org_tags))
