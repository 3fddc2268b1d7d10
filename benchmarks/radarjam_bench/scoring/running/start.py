"""The program that a run's process executes: `python -m ...start FOLDER PARENT_PID`."""

from radarjam_bench.scoring.running.budget import register_task

# A child that an agent spawns imports this module too. There the task's id explains its refusal.
register_task()

if __name__ == "__main__":
    from radarjam_bench.scoring.running.process import serve

    serve()
