from evalhub.monitoring.alerts.checkups import check_next_project
from evalhub.monitoring.alerts.delivery import deliver_due
from evalhub.monitoring.alerts.runs import notice_finished_runs, notice_paused_runs


def do_what_is_due() -> None:
    """For every tick, on any number of workers. With nothing due it makes a few reads and no write."""
    try:
        notice_paused_runs()
        notice_finished_runs()
        check_next_project()
    finally:
        deliver_due()  # a fault in looking for new trouble must not hold back what is known
