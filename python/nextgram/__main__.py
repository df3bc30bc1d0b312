from nextgram.cli import main

main()
