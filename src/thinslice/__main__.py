from thinslice.cli import main

main()
