LINK = "https://example.org/post"


def item(guid, text, link="", title="News", more=""):
    guid = guid and f'<guid isPermaLink="false">{guid}</guid>'
    return f"<item>{guid}<title>{title}</title><link>{link}</link><description>{text}</description>{more}</item>"
