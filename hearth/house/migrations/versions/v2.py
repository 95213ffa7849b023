"""Arrivals, tidings and erasures; a resident's standing."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.create_table(
        "arrivals",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("began", sa.DateTime(), nullable=False),
        sa.Column(
            "stage", sa.Enum("gathering", "planning", "crossing", "crossed", name="stage", length=32), nullable=False
        ),
        sa.Column("paths", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("fingerprint", sa.String(), nullable=True),
        sa.Column("answers", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("question", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("summary", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("planned", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("problem", sa.String(), nullable=True),
        sa.Column("copy_id", sa.String(), nullable=True),
        sa.Column("resident_id", sa.String(), nullable=True),
        sa.Column("after", sa.Integer(), nullable=False),
        sa.Column("landed", sa.Boolean(), nullable=False),
        sa.Column("verified", sa.JSON(none_as_null=True), nullable=True),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "erasures",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("resident_id", sa.String(), nullable=False),
        sa.Column("conversation_id", sa.String(), nullable=False),
        sa.Column("message_id", sa.Integer(), nullable=True),
        sa.Column("exchange", sa.Integer(), nullable=False),
        sa.Column("time", sa.DateTime(), nullable=False),
        sa.Column("attachments", sa.JSON(none_as_null=True), nullable=True),
        sa.ForeignKeyConstraint(["resident_id"], ["residents.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(op.f("ix_erasures_resident_id"), "erasures", ["resident_id"], unique=False)
    op.create_table(
        "tidings",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("resident_id", sa.String(), nullable=False),
        sa.Column("text", sa.String(), nullable=False),
        sa.Column("exchange", sa.Integer(), nullable=True),
        sa.ForeignKeyConstraint(["resident_id"], ["residents.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(op.f("ix_tidings_resident_id"), "tidings", ["resident_id"], unique=False)
    op.add_column("conversations", sa.Column("forgotten", sa.Boolean(), server_default=sa.text("0"), nullable=False))
    op.add_column("messages", sa.Column("origin_id", sa.String(), nullable=True))
    op.create_index(
        "ix_messages_origin", "messages", ["origin_id"], unique=False, sqlite_where=sa.text("origin_id IS NOT NULL")
    )
    op.create_index(
        "ix_messages_source", "messages", ["source_id"], unique=False, sqlite_where=sa.text("source_id IS NOT NULL")
    )
    op.add_column(
        "residents",
        sa.Column(
            "standing",
            sa.Enum("living", "retired", "arriving", "test-copy", name="standing", length=32),
            server_default="living",
            nullable=False,
        ),
    )
