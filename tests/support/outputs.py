"""Made-up outputs of three systems, of which "close" copies most of the reference and "far" least."""

import random

WORDS = ["harbour", "council", "bridge", "rain", "ferry", "budget", "school", "vote"]
WORDS += ["mayor", "river", "tram", "market", "night", "storm", "park", "plan"]
KEPT = {"close": 7, "middling": 4, "far": 1}


def system_outputs(documents=12, keyphrases=False):
    rng = random.Random(0)
    rows = []
    for document in range(documents):
        words = rng.sample(WORDS, len(WORDS))
        for system, kept in KEPT.items():
            output = words[:kept] + words[8 : 16 - kept - rng.randrange(2)]
            texts = {"predictions": output, "references": words[:8]}
            if not keyphrases:
                texts = {"candidate": " ".join(output).capitalize() + ".", "references": [" ".join(words[:8])]}
            article = f"Report {document}: {' '.join(words * 3)}."
            rows.append({"doc_id": f"d{document}", "system": system, "article": article, "quality": kept, **texts})
    return rows
