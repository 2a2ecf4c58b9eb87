from dagjudge.cli import main

main()
