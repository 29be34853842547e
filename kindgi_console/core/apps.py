from django.apps import AppConfig
from django.db.backends.signals import connection_created
from django.db.models.signals import post_migrate

from kindgi_console.core.planner import disable_jit


class CoreConfig(AppConfig):
    name = "kindgi_console.core"

    def ready(self) -> None:
        from django.contrib.contenttypes.management import create_contenttypes

        from kindgi_console.core.search.indexes import install_indexes

        # Nothing reads these rows, and their ids differ between databases, which fails `loaddata`.
        post_migrate.disconnect(create_contenttypes)
        post_migrate.disconnect(dispatch_uid="django.contrib.auth.management.create_permissions")
        post_migrate.connect(install_indexes)
        connection_created.connect(disable_jit)
