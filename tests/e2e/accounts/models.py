from dataclasses import dataclass

from django.core.cache import cache
from django.core.paginator import Paginator
from django.db import models
from django.http import HttpResponse
from django.utils.functional import cached_property


class User(models.Model):
    id = models.IntegerField(primary_key=True)
    name = models.TextField()

    class Meta:
        db_table = "users"

    @cached_property
    def titles(self):
        return [post.title for post in self.post_set.all()]


class Post(models.Model):
    id = models.IntegerField(primary_key=True)
    user = models.ForeignKey(User, models.CASCADE)
    title = models.TextField()

    class Meta:
        db_table = "posts"


@dataclass
class Card:
    user: User


def first_user(users=User.objects):
    return users.get(id=1)


# Each depends on the name of user 1, or on that user's posts.
SHAPES = {
    "annotated": lambda: first_user(User.objects.annotate(posts=models.Count("post"))),
    "dataclass": lambda: Card(first_user()),
    "dict-key": lambda: {first_user(): None},
    "page": lambda: Paginator(User.objects.order_by("id"), 2).page(1),
    "prefetched": lambda: first_user(User.objects.only("id").prefetch_related("post_set")),
    "property": lambda: first_user(User.objects.only("id")),
    "queryset": lambda: User.objects.filter(id__lt=3).order_by("id"),
    "related": lambda: Post.objects.get(id=1),
    "response": lambda: HttpResponse(first_user().name),
    "set": lambda: {first_user()},
}


def load(key):
    kind, name = key.split(":")
    if kind == "shape":
        return SHAPES[name]()
    if not name.isdigit():
        print("not a user's key")
        return NotImplemented
    return User.objects.get(id=name)


def cache_every_user():
    cache.set_many({f"user:{user.id}": user for user in User.objects.all()}, None)


def cache_every_shape():
    values = {name: make() for name, make in SHAPES.items()}
    assert values["property"].titles and values["related"].user
    cache.set_many({f"shape:{name}": value for name, value in values.items()}, None)
