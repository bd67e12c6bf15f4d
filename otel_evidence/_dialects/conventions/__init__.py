"""One file for each way of writing an agent's spans. `roles.DIALECTS` lists them."""
