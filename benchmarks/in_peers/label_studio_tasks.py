"""Import the tasks on standard input through Label Studio's API, in its own Python, and print what it stored."""

import json
import os
import sys
from importlib.util import find_spec

import django

sys.path.insert(0, find_spec("label_studio").submodule_search_locations[0])
os.environ["DJANGO_SETTINGS_MODULE"] = "core.settings.label_studio"
django.setup()

from django.core.management import call_command
from organizations.models import Organization
from rest_framework.test import APIClient
from tasks.models import Task
from users.models import User

tasks = json.load(sys.stdin)
names = {name for task in tasks for result in task["predictions"][0]["result"] for name in result["value"]["labels"]}
labels = "".join(f'<Label value="{name}"/>' for name in names)
call_command("migrate", verbosity=0)
user = User.objects.create_user("reader@example.com", "reader")
user.active_organization = Organization.create_organization(created_by=user)
user.save()
client = APIClient()
client.force_authenticate(user)
config = f'<View><Labels name="label" toName="text">{labels}</Labels><Text name="text" value="$text"/></View>'
project = client.post("/api/projects/", {"title": "queries", "label_config": config}, format="json").json()
response = client.post(f"/api/projects/{project['id']}/import", tasks, format="json")
assert response.status_code == 201, response.content
stored = [
    [task.data["text"], [[value["start"], value["end"], *value["labels"]] for value in values]]
    for task in Task.objects.order_by("id")
    for values in [[result["value"] for result in task.predictions.get().result]]
]
print(json.dumps(stored))
