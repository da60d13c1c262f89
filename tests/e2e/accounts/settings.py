import os

SECRET_KEY = "nothing is signed"
INSTALLED_APPS = ["accounts"]
DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.postgresql",
        "HOST": "127.0.0.1",
        "PORT": os.environ["ACCOUNTS_DATABASE_PORT"],
        "USER": "postgres",
        "NAME": "postgres",
    }
}
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.memcached.PyMemcacheCache",
        "LOCATION": os.environ["ACCOUNTS_SERVERS"].split(),
    }
}
