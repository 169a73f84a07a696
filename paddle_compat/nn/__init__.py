"""Networks: parameters, layers and evaluators, on any device."""
