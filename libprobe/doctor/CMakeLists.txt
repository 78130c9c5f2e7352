add_folder(doctor site step)
