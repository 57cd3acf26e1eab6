from swingy_jax.cli import main

main()
