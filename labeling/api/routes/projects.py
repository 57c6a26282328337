from typing import Any

from django.core.exceptions import PermissionDenied
from ninja import Query, Router, Schema, Status

from labeling.api.schemas import Cursor, Name, Page, StrictInput, paginate, responses
from labeling.projects.access import Request, may_create_projects, projects_of
from labeling.projects.members import create_project

router = Router(tags=["Projects"])


class ProjectIn(StrictInput):
    name: Name


class ProjectOut(Schema):
    id: int
    name: str


class ProjectDetail(ProjectOut):
    role: str
    types: list[str]
    guidelines: str


@router.get("/projects", response=responses(Page[ProjectOut]))
def list_projects(request: Request, paging: Query[Cursor]) -> Any:
    return paginate(projects_of(request.user), paging)


@router.post("/projects", response=responses(ProjectOut, 201))
def add_project(request: Request, given: ProjectIn) -> Any:
    """Create a project. Only an administrator, or a user who already manages a project, may do so."""
    if not may_create_projects(request.user):
        raise PermissionDenied("Only managers can create projects.")
    return Status(201, create_project(given.name, manager=request.user))


@router.get("/projects/{int:project_id}", response=responses(ProjectDetail))
def get_project(request: Request, project_id: int) -> Any:
    access = request.access
    return vars(access.project) | {"role": access.role.name.lower(), "types": [row.name for row in access.types]}
