from foldwork.cli import main

main()
