"""The kinds of model. A new kind is a module beside this one, and an entry in `KINDS`."""

from dataclasses import dataclass

from evaluation.distance_names import DISTANCES


@dataclass(frozen=True)
class Kind:
    label: str
    description: str
    implementation: str  # Its module and class, by name, so that no kind pays for importing another's libraries.
    distances: tuple[str, ...] = ("cosine", "euclidean")  # The first is the default.
    topics: int = 0  # The default number of topics or dimensions; 0 where there is none to choose.
    is_topic_model: bool = False  # A vector is a distribution over topics.
    has_topics: bool = False  # Its dimensions can be read as lists of words.
    counts_words: bool = True
    takes_passes: bool = False
    takes_word_vectors: bool = False
    takes_embedding: bool = False
    is_slow: bool = False  # Placing an article takes milliseconds or more.


KINDS = {
    "lda": Kind(
        "LDA",
        "Topics that people can read, trained quickly.",
        "lda.Lda",
        DISTANCES,
        topics=50,
        is_topic_model=True,
        has_topics=True,
        takes_passes=True,
    ),
    "hybrid": Kind(
        "Hybrid",
        "Words and meaning together: a good first choice for news.",
        "hybrid.Hybrid",
        takes_embedding=True,
        is_slow=True,
    ),
    "gensim-lda": Kind(
        "LDA (gensim)",
        "The published baseline, and much slower.",
        "gensim_lda.GensimLda",
        DISTANCES,
        topics=50,
        is_topic_model=True,
        has_topics=True,
        takes_passes=True,
        is_slow=True,
    ),
    "doc2vec": Kind(
        "Doc2vec", "A learned vector for each article.", "doc2vec.Doc2vec", topics=100, takes_passes=True, is_slow=True
    ),
    "fasttext": Kind(
        "fastText",
        "The weighted mean of word vectors.",
        "fasttext.FastText",
        topics=100,
        takes_passes=True,
        takes_word_vectors=True,
    ),
    "tfidf": Kind("TF-IDF", "Shared words, with rare ones counting more.", "linear.Tfidf"),
    "lsa": Kind("LSA", "TF-IDF reduced to its main directions.", "linear.Lsa", topics=200, has_topics=True),
    "embedding": Kind(
        "Sentence embedding",
        "A pretrained language model.",
        "embedding.Embedding",
        counts_words=False,
        takes_embedding=True,
        is_slow=True,
    ),
}
