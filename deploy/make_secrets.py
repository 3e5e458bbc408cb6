"""Generate the stack's secrets, once, and write for each service the files that it alone mounts.

    make_secrets.py FOLDER

FOLDER has a volume for each of `generated`, `tutee`, `postgres`, `redis` and `label-studio`.
"""

import os
import secrets
import sys
from pathlib import Path


def main(folder: Path) -> None:
    def write(name: str, text: str) -> None:
        path = folder / name
        path.parent.mkdir(exist_ok=True)
        scratch = path.with_suffix(".new")
        scratch.write_text(text)
        scratch.chmod(0o644)  # Each service runs as a user of its own; the volume is what keeps the others out.
        scratch.replace(path)

    def kept(name: str) -> str:
        if not (folder / "generated" / name).exists():
            write(f"generated/{name}", secrets.token_hex(20))
        return (folder / "generated" / name).read_text().strip()

    tutee = kept("tutee_database")
    studio = kept("label_studio_database")
    redis = kept("redis")
    write("postgres/password", kept("postgres"))
    write("postgres/databases.sql", _database("tutee", tutee) + _database("label_studio", studio))
    write("redis/redis.conf", f'requirepass {redis}\nsave ""\n')
    write("tutee/secret", os.environ.get("TUTEE_SECRET") or kept("tutee_secret"))
    write("tutee/database_url", f"postgresql://tutee:{tutee}@{os.environ['POSTGRES_ADDRESS']}/tutee")
    write("tutee/broker_url", f"redis://:{redis}@{os.environ['REDIS_ADDRESS']}/0")
    # A given token is kept apart from the one that the stack's own Label Studio is started with.
    if key := os.environ.get("LABEL_STUDIO_API_KEY"):
        write("generated/given_token", key)
    given = (folder / "generated" / "given_token").exists() and not os.environ.get("OWN_LABEL_STUDIO")
    write("tutee/label_studio_key", kept("given_token" if given else "label_studio_token"))
    write(
        "label-studio/login",
        f"LABEL_STUDIO_USERNAME=admin@example.com\nLABEL_STUDIO_PASSWORD={kept('label_studio_password')}\n"
        f"LABEL_STUDIO_USER_TOKEN={kept('label_studio_token')}\nPOSTGRE_PASSWORD={studio}\n",
    )


def _database(name: str, password: str) -> str:
    return (
        f"CREATE USER {name} PASSWORD '{password}';\nCREATE DATABASE {name} OWNER {name};\n"
        f"REVOKE CONNECT ON DATABASE {name} FROM PUBLIC;\n"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
