"""What a file's path says about its role."""

import re

RISKY_PATHS = (
    *("auth", "auth[._-]*", "*[_-]auth.*", "authenticat*", "authoriz*", "oauth*", "login*"),
    *("permissions*", "payment*", "billing*", "checkout*"),
    *("migrations", "migrate", "alembic"),
    *("deploy*", "Dockerfile*", "docker-compose*", "compose.y*ml", "*.tf", "helm", "k8s"),
    *(".github/workflows", ".gitlab-ci.yml", ".circleci", "Jenkinsfile", "azure-pipelines.yml"),
    *("pyproject.toml", "setup.py", "requirements*.txt", "package.json", "package-lock.json"),
    *("pnpm-lock.yaml", "*.lock", "go.mod", "go.sum", "Cargo.toml", "pom.xml", "build.gradle*"),
)

_TEST_FOLDER = re.compile(
    r"(^|/)(tests?|__tests__|specs?|e2e|testdata|test[_-]\w+|\w+[_-]tests?|__mocks__"
    r"|__snapshots__|__fixtures__)/"
)
_TEST_NAME = re.compile(
    r"(^|/)(test_[^/]*\.py|tests?\.(py|rs|[cm]?[jt]s)|conftest\.py|[^/]*_tests?\.(py|go|rs)"
    r"|[^/]*[._-](test|spec)\.[cm]?[jt]sx?|test-[^/]*\.[cm]?[jt]s|[^/]*\.snap)$"
)


def is_test_path(path: str) -> bool:
    """Whether the file is a test, or a helper, fixture or snapshot that lives with tests."""
    return bool(_TEST_FOLDER.search(path) or _TEST_NAME.search(path))
