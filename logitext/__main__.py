from logitext.cli import main

main(prog_name="logitext")
