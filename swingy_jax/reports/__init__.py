"""Results as users read them: in a terminal, in a notebook and as an HTML report."""
