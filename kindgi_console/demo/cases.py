"""What the example's customers write, by case, oldest first."""

REFUND_REQUESTS = {
    "final-sale-jacket": "Hi! The rain jacket from order A-1042 is too tight across the shoulders."
    " I know it was final sale, but could I get a refund?",
    "boots-too-small": "The boots in A-1047 pinch my toes, even in thin socks. I've only worn them"
    " indoors. I'd like to return them.",
    "one-item-of-two": "I was given the same mug for my birthday, so I'd like to return the one"
    " from order A-1051. I'm keeping everything else.",
    "return-window": "How long do I have to return something? It's a present, and it won't be"
    " opened for a few weeks.",
    "cracked-headlamp": "My headlamp (A-1058) came with a cracked lens, and I leave on a trip on"
    " Saturday. Can you help?",
    "cancel-before-shipping": "Please cancel A-1066. I ordered the two-person tent and we need the"
    " three.",
    "coupon-price": "Order A-1063: the daypack is lovely, but my laptop doesn't fit. Can I return"
    " it?",
    "past-the-window": "I found the fleece from A-1070 at the back of a closet with the tags still"
    " on. Is it too late for a refund?",
    "refund-timing": "Once you have my parcel, when is the money back on my card?",
    "already-refunded": "I sent back the poles from A-1074 last week and still don't see the"
    " refund. What's going on?",
    "where-is-it": "Any news on order A-1079? The tracking page hasn't changed since Monday.",
    "pending-transfer": "I'd like my money back for the gloves in A-1083, please. They aren't warm"
    " enough for cycling.",
    "return-postage": "Do I have to pay for postage if I send something back?",
    "over-the-limit": "We have nowhere to store the kayak after all. It's still in its box. Please"
    " refund order A-1088.",
    "unknown-order": "refund for order a1402 pls",
    "dented-bottle": "The bottle in order A-1091 arrived dented, and the lid leaks.",
    "no-order-number": "Hello, I want to send back a sweater that I bought last week.",
    "final-sale-sandals": "The sandals from A-1095 rub my heel. I know they were on clearance, but"
    " can I return them?",
    "cancel-after-shipping": "I ordered the hammock twice by mistake. Can you cancel A-1102?",
    "credit-expiry": "Does store credit expire? I've had a code since last winter.",
    "two-items-of-three": "From order A-1107 I want to return the cap and the shorts. Wrong color,"
    " my fault.",
    "last-days-of-window": "Am I still in time to return the sleeping pad from A-1113? It's thinner"
    " than I expected.",
}

# One chat, sent as a run for each turn. Only the lookup in turn 2 says that the vest is final sale.
CONVERSATION = {
    "vest-chat-1": "Hi, the vest that I bought is too big. Can I send it back?",
    "vest-chat-2": "It's A-1120.",
    "vest-chat-3": "Yes please.",
    "vest-chat-4": "Great, thanks. I thought clearance items only got store credit!",
}

SEARCHES = {
    "wash-jacket": "How do I wash my rain jacket?",
    "boot-size": "What size of boots should I get?",
    "refund-wait": "When will I get the money from my return?",
    "broken-zip": "Can I get the zip on my tent repaired?",
    "ship-to-canada": "Do you ship to Canada?",
    "new-address": "I moved. Can I change the address on my order?",
    "forgot-password": "How do I reset my password?",
    "track-parcel": "track parcel delivery",
}
