from whyscore.cli import main

main()
