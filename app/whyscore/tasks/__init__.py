"""Each kind of paid work. To add one, write a module with a `UnitTask` and list it here."""

from whyscore.engine.task import Task
from whyscore.tasks.calibrate import CALIBRATE
from whyscore.tasks.controls import CONTROLS
from whyscore.tasks.mapping import MAPPING
from whyscore.tasks.score import Scoring

# A run that has several unfinished tasks works on them in this order.
TASKS: dict[str, Task] = {task.name: task for task in (Scoring(), CALIBRATE, MAPPING, CONTROLS)}
