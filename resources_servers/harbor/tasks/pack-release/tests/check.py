import os
import tarfile

with tarfile.open("/app/site.tar.gz", "r:gz") as archive:
    files = {
        os.path.normpath(each.name): archive.extractfile(each).read().decode() for each in archive if each.isfile()
    }
assert files == {
    "site-1.0/index.txt": "Welcome.\n",
    "site-1.0/guide/start.txt": "Begin here.\n",
    "site-1.0/guide/drafts.txt": "How to write a draft.\n",
}
