"""A shop on Django: middleware, forms, the ORM over SQLite, and templates."""

import churn
import django
from django import forms
from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.db import connection, models, transaction
from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404
from django.template import Context, Engine
from django.urls import path

settings.configure(
    ALLOWED_HOSTS=["127.0.0.1"],
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "shop.sqlite"}},
    MIDDLEWARE=["django.middleware.security.SecurityMiddleware", "django.middleware.common.CommonMiddleware"],
    ROOT_URLCONF=__name__,
    SECRET_KEY="only for this test",
)
django.setup()
PAGE = Engine().from_string(
    "<h1>{{ first.name|title }}</h1>{% for it in items %}"
    '<p class="{% cycle "odd" "even" %}">{{ it.name|truncatechars:12 }} {{ it.price|floatformat:1 }}</p>{% endfor %}'
)


class Item(models.Model):
    name = models.CharField(max_length=40)
    price = models.DecimalField(max_digits=8, decimal_places=2)

    class Meta:
        app_label = "shop"


class Order(forms.Form):
    count = forms.IntegerField(min_value=1, max_value=40)
    address = forms.EmailField()


def page(request, number):
    first = get_object_or_404(Item, id=number)
    items = Item.objects.filter(price__gte=first.price).order_by("price", "id")[:20]
    return HttpResponse(PAGE.render(Context({"first": first, "items": items})))


def order(request, number):
    form = Order({"count": number, "address": f"buyer{number}@example.org"})
    if not form.is_valid():
        return JsonResponse(form.errors, status=400)
    return JsonResponse(form.cleaned_data | Item.objects.filter(id__lte=number).aggregate(models.Max("price")))


def totals(request, number):
    return JsonResponse(churn.totals_in_threads(number), safe=False)


with connection.schema_editor() as editor, transaction.atomic():
    editor.create_model(Item)
    Item.objects.bulk_create(Item(name=f"<item> n° {number}", price=number * 37 % 101) for number in range(80))
urlpatterns = [path(f"{view.__name__}/<int:number>", view) for view in (page, order, totals)]
application = get_wsgi_application()
