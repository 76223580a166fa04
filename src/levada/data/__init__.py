"""What edges carry: values and tables, and the file formats that hold them."""
