"""What a user would otherwise write. With no model it is the floor, which only decodes and republishes.

Usage: reference_worker.py BROKER INPUT_TOPIC OUTPUT_TOPIC [FASTTEXT_MODEL]
"""

import sys

import fasttext
import orjson
from kafka import KafkaConsumer, KafkaProducer
from peers import words_of

broker, source, target, *model_path = sys.argv[1:]
model = fasttext.load_model(model_path[0]) if model_path else None
consumer = KafkaConsumer(
    source,
    bootstrap_servers=broker,
    group_id=target,
    enable_auto_commit=False,
    auto_offset_reset="earliest",
    max_poll_records=2000,
    metrics_enabled=False,
)
producer = KafkaProducer(bootstrap_servers=broker, batch_size=2**19, linger_ms=20, metrics_enabled=False)
PLACEHOLDER = [{"id": "Science/Astronomy", "path": ["Science", "Astronomy"], "probability": 0.1234}] * 5


def rankings_of(pages):
    if model is None:
        return [PLACEHOLDER] * len(pages)
    found = model.predict([" ".join(words_of(page, main_content=True)) for page in pages], k=5)
    return [
        [
            {"id": label[9:], "path": label[9:].split("/"), "probability": round(chance, 4)}
            for label, chance in zip(labels, chances.tolist(), strict=True)
        ]
        for labels, chances in zip(*found, strict=True)
    ]


while True:
    records = [record for some in consumer.poll(1000).values() for record in some]
    if not records:
        continue
    pages = [orjson.loads(record.value) for record in records]
    for record, page, ranking in zip(records, pages, rankings_of(pages), strict=True):
        answer = {
            "id": page["id"],
            "url": page.get("url"),
            "fetched_at": "2026-03-01T10:15:30.123000Z",
            "status": "assigned",
            "model": 1,
            "nodes": ranking[:1],
            "ranking": ranking,
            "keywords": ranking[0]["path"],
            "novelty": 0.1234,
            "source": {"topic": record.topic, "partition": record.partition, "offset": record.offset},
        }
        producer.send(target, orjson.dumps(answer), record.key)
    producer.flush()
    consumer.commit()
