namespace mi {}
