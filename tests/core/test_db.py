from kindgi_console.access.models import User
from kindgi_console.core.connections import iterate_in_chunks


def test_iterate_in_chunks_fetches_each_chunk_separately(db, django_assert_num_queries):
    users = User.objects.bulk_create(User(display_name=str(index)) for index in range(5))
    with django_assert_num_queries(1 + 3):
        assert list(iterate_in_chunks(User.objects.order_by("display_name"), 2)) == users
