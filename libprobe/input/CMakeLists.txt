add_folder(input base)
