from typing import Any

from django.core.exceptions import PermissionDenied
from ninja import Query, Router, Schema, Status

from labeling.api.schemas import Cursor, Given, Name, Page, answers, page_of
from labeling.projects.access import Request, may_create_projects, projects_of
from labeling.projects.members import create_project

router = Router(tags=["Projects"])


class ProjectIn(Given):
    name: Name


class ProjectOut(Schema):
    id: int
    name: str


class ProjectDetail(ProjectOut):
    role: str
    types: list[str]
    guidelines: str


@router.get("/projects", response=answers(Page[ProjectOut]))
def list_projects(request: Request, at: Query[Cursor]) -> Any:
    return page_of(projects_of(request.user), at)


@router.post("/projects", response=answers(ProjectOut, 201))
def add_project(request: Request, given: ProjectIn) -> Any:
    """For whoever manages some project already."""
    if not may_create_projects(request.user):
        raise PermissionDenied("Only managers can create projects.")
    return Status(201, create_project(given.name, manager=request.user))


@router.get("/projects/{int:project_id}", response=answers(ProjectDetail))
def get_project(request: Request, project_id: int) -> Any:
    seat = request.seat
    return vars(seat.project) | {"role": seat.role.name.lower(), "types": [known.name for known in seat.types]}
