from django.urls import reverse

from expert_queue.models import Item


def get_item_url(item: Item) -> str:
    """The page on which `item` is reviewed."""
    if item.conversation_id:
        # Several projects may have a conversation with this id.
        query = {"project": str(item.project_id)}
        return reverse("conversation", args=[item.conversation_id], query=query)
    return reverse("run-corrections", args=[item.run.id])
