install_subdir('ptick', install_dir: get_option('includedir'))
