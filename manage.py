#!/usr/bin/env python
import sys

from django.core.management import execute_from_command_line

import evalhub.site.celery  # noqa: F401 - names the settings, and the app to which tasks are sent

if __name__ == "__main__":
    execute_from_command_line(sys.argv)
