"""What the Kafka nodes and the server's trigger share. All but `settings` import the client, and so load on use."""
