from otel_evidence._delivery import DeliveryError as DeliveryError
