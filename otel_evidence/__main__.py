from otel_evidence._cli import main

main()
