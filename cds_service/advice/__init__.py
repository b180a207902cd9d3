"""What to tell the clinician, and when to stay quiet. Nothing here touches the network or the database."""
