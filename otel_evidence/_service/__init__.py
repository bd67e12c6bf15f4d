"""The same pipeline behind OTLP/HTTP and Kafka, for traces that cross processes or languages."""
