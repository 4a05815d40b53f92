"""The keyphrase metrics by name. This imports nothing, so that forms and commands can list them cheaply."""

KEYPHRASE_METRICS = {
    "semrp": "Semantic R-Precision",
    "f1_at_m": "F1@M",
    "ndcg": "NDCG",
    "ap": "AP",
    "r_precision": "R-Precision",
    "semp": "SemP",
    "semr": "SemR",
    "semf1": "SemF1",
    "bertscore_p": "BERTScore P",
    "bertscore_r": "BERTScore R",
    "bertscore_f": "BERTScore F",
}
LEXICAL_METRICS = ("f1_at_m", "ndcg", "ap", "r_precision")
SEMANTIC_METRICS = ("semrp", "semp", "semr", "semf1")
BERTSCORE_METRICS = ("bertscore_p", "bertscore_r", "bertscore_f")
