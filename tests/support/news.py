"""Generated articles with a known topic structure."""

import json
import random

THEMES = {
    "sport": "match goal striker league coach stadium referee season tackle keeper penalty trophy winger derby fans",
    "money": "bank shares profit market investor inflation budget loan merger dividend bond trader tax pension export",
    "health": "hospital nurse vaccine patient doctor clinic virus surgery ward therapy diet symptom trial blood",
    "weather": "storm rain flood wind forecast snow drought river frost thunder coast heat cloud gale tide",
    "arts": "film novel actor gallery album theatre director poet festival painter orchestra stage singer award dance",
    "science": "orbit telescope rocket planet laser particle fossil robot comet probe quantum reactor lunar cell",
}


def articles(count=120, seed=0):
    """Each draws most of its words from its category's theme, and the rest from a second one."""
    rng = random.Random(seed)
    rows = []
    for number in range(count):
        category = list(THEMES)[number % len(THEMES)]
        main, second = THEMES[category].split(), rng.choice(list(THEMES.values())).split()
        share = rng.uniform(0.55, 0.95)
        words = [rng.choice(main if rng.random() < share else second) for _ in range(72)]
        sentences = [" ".join(words[start : start + 12]).capitalize() + "." for start in range(0, 72, 12)]
        rows.append(
            {
                "id": f"n{seed}-{number:03}",
                "title": f"{' '.join(words[:4]).capitalize()} {number}",
                "text": " ".join(sentences[:3]) + "\n\n" + " ".join(sentences[3:]),
                "category": category,
                "published": f"2024-{number % 12 + 1:02}-{number % 28 + 1:02}T09:00:00Z",
            }
        )
    return rows


def write_jsonl(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path
