"""Tells the user when password hashes take much of the suite's time, and how to make them cheap."""

from collections.abc import Iterator, Mapping

from pytest_reqmut.core.model import Note

_LEAST_SHARE, _LEAST_SECONDS = 0.25, 0.2
_CURES = {
    "django": 'set `PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]`',
    "werkzeug": 'call `generate_password_hash(password, "pbkdf2:sha256:1")`',
    "passlib": "give the CryptContext its lowest cost, such as `bcrypt__rounds=4`",
    "argon2": "use `PasswordHasher(time_cost=1, memory_cost=8, parallelism=1)`",
    "bcrypt": "call `bcrypt.gensalt(rounds=4)`",
    "hashlib": "pass `iterations=1` to pbkdf2_hmac, or `n=2` to scrypt",
}


def hashing_note(hashing: Mapping[str, float], test_seconds: float) -> Iterator[Note]:
    """`hashing` holds the seconds that were spent on hashes, by library."""
    seconds = sum(hashing.values())
    if seconds > max(_LEAST_SHARE * test_seconds, _LEAST_SECONDS):
        library = max(hashing, key=hashing.__getitem__)
        share = min(seconds / test_seconds, 1)
        yield Note(
            "hashing",
            f"Password hashes take about {share:.0%} of the tests' time, and so of this run's. "
            f"In tests only, {_CURES[library]}.",
        )
