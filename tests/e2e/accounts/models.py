from django.core.cache import cache
from django.db import models


class User(models.Model):
    id = models.IntegerField(primary_key=True)
    name = models.TextField()

    class Meta:
        db_table = "users"


def load(key):
    number = key.removeprefix("user:")
    if not number.isdigit():
        print("not a user's key")
        return NotImplemented
    return User.objects.get(id=number)


def cache_every_user():
    cache.set_many({f"user:{user.id}": user for user in User.objects.all()}, None)
