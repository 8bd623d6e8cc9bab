from evalhub.site.settings import *  # noqa: F403

DEMO = True
ROOT_URLCONF = "evalhub.demo.urls"
SESSION_COOKIE_NAME = "evalhub_demo_session"  # cookies ignore ports, and a real server may be on the next one
