"""Recognise datasets as they are downloaded."""
